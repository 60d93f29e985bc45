"""The built-in methods, a file each. `recipes.catalog` lists them."""
