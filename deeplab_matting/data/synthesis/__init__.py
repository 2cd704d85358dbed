"""A seeded generator of foregrounds with exact alpha, so that training needs no download."""
