class FilterModule:
    def filters(self):
        return {"late": lambda value: value + 1}
