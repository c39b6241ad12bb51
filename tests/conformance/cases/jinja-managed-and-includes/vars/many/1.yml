conf: {a: 1}
