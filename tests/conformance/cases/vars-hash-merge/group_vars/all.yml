box: {a: group, deep: {a: 1}}
