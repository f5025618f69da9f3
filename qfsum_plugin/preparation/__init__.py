"""What only training needs: labels, generated queries, masks and the example cache."""
