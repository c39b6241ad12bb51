first: file
second: file
base: 40
