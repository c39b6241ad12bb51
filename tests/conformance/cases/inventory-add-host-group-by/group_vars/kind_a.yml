from_group: kind_a
