from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"word": {}}, supports_check_mode=True)
module.exit_json(word=module.params["word"])
