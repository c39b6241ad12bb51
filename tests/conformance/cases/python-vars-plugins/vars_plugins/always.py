from ansible.inventory.host import Host
from ansible.plugins.vars import BaseVarsPlugin


class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities, cache=True):
        if isinstance(entities[0], Host):
            return {"listed": f"plugin for {entities[0].name}", "plain": "{{ 1 + 1 }}"}
        return {"first": "plugin"}
