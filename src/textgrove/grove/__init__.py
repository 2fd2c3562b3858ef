"""The product: build, name, store, browse and export a grove."""
