from pathlib import Path

from ansible.plugins.vars import BaseVarsPlugin


class VarsModule(BaseVarsPlugin):
    def get_vars(self, loader, path, entities, cache=True):
        files = [Path(path, "secrets", f"{entity.name}.yml") for entity in entities]
        found = [loader.load_from_file(str(file), trusted_as_template=True) for file in files if file.exists()]
        return {name: value for each in found for name, value in each.items()}
