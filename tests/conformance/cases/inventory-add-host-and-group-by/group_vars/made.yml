from_group: made
