admins: []
admins_departed: []
