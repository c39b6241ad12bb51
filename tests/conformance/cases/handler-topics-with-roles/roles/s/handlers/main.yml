- raw: echo from s >> out/h1
  listen: topic
