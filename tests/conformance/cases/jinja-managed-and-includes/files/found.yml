place: files
