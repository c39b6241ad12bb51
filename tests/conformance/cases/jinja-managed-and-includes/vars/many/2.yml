conf: {b: 2}
