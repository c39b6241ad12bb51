one: c
