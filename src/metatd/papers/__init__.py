"""The two papers' methods and studies. The product's own methods need none of this."""
