#!/usr/bin/python
"""A module without check mode, which ends in the way that it is told to."""

import os
import sys

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.common.respawn import has_respawned, respawn_module

module = AnsibleModule({"end": {}})
end = module.params["end"]
if end == "crash":
    sys.exit("no result")
if end == "respawn" and not has_respawned():
    respawn_module(sys.executable)
module.warn("a warning")
module.exit_json(changed=True, uid=os.getuid(), mark=os.environ.get("MARK"), respawned=has_respawned())
