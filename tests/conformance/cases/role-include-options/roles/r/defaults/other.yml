setting: other
