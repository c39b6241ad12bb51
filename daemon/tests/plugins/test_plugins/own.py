class TestModule:
    def tests(self):
        return {"longer": lambda value, length: len(value) > length}
