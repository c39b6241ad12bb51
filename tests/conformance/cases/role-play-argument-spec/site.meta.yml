argument_specs:
  Deploy:
    options:
      port: {type: int, required: true}
