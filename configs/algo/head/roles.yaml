name: roles
