place: templates
