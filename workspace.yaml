load_from:
  - python_module:
      module_name: fraud_assets.definitions
      location_name: fraud_assets
