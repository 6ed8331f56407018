test('store', executable('test_store', files('test_folders.c', 'test_store.c'), dependencies: [unit, store_dep]))
