from ansible.plugins.lookup import LookupBase


class LookupModule(LookupBase):
    def run(self, terms, variables=None, **kwargs):
        found = variables.copy()
        for term in terms:
            found = self._templar.template(found.get(term, kwargs.get("otherwise")))
        return [found]
