"""Waits for the server at a URL, and then sends it requests until it stops."""

import json
import sys
import time
from urllib.request import Request, urlopen

body = json.dumps([[0.1, 0.2, 0.3, 0.4]]).encode()
request = Request(sys.argv[1], body, {"Content-Type": "application/json"})

answers = 0
while True:
    try:
        urlopen(request).read()
        answers += 1
    except OSError as error:
        if answers:
            break
        print(f"Waiting: {error}", file=sys.stderr)
        time.sleep(1)
print(f"{answers} answers")
