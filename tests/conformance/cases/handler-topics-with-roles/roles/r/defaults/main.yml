templated: two
