"""Pure maths, with no knowledge of environments or learners."""
