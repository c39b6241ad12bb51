#!/usr/bin/python
"""Makes an empty file, so that what is timed is the running of a Python module."""

from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"path": {"type": "path", "required": True}}, supports_check_mode=True)
path = Path(module.params["path"])
missing = not path.exists()
if missing and not module.check_mode:
    path.touch()
module.exit_json(changed=missing)
