"""Reads the memory of GPUs and other accelerators, through each back end's own counters.

Asking a back end that has not started would start it, which takes the GPU and fixes settings that
the program has yet to make. So each is asked only once the program has started it.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import Any


def bytes_in_use() -> int:
    """Return the bytes of live tensors on all devices. What a pool only reserves is left out."""
    total = 0
    for read in (_on_torch, _on_jax, _on_tensorflow):
        # The back end may be missing, half imported, or without a counter for this device.
        with suppress(KeyError, AttributeError, ValueError, RuntimeError):
            total += read()
    return total


def is_on_device(array: Any) -> bool:
    device = getattr(array, "device", "cpu")
    return not callable(device) and "cpu" not in str(device).lower()


def tensorflow_context() -> Any:
    """Return TensorFlow's eager context if its runtime has started, or else None."""
    module = sys.modules.get("tensorflow.python.eager.context")
    context = getattr(module, "_context", None)
    return context if getattr(context, "_initialized", False) else None


def _on_torch() -> int:
    cuda = sys.modules["torch.cuda"]
    found = range(cuda.device_count()) if cuda.is_initialized() else ()
    return sum(map(cuda.memory_allocated, found))


def _on_jax() -> int:
    backends = sys.modules["jax._src.xla_bridge"]._backends
    found = (each for name in backends.keys() - {"cpu"} for each in backends[name].local_devices())
    return sum((each.memory_stats() or {}).get("bytes_in_use", 0) for each in found)


def _on_tensorflow() -> int:
    context = tensorflow_context()
    found = context.list_logical_devices("GPU") if context else ()
    return sum(context.get_memory_info(each.name)["current"] for each in found)
