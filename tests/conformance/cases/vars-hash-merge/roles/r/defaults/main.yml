box: {d: default, a: default}
