from_file: new
