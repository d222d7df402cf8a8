"""What the rules are given, what they give back, and the questions that several of them ask."""
