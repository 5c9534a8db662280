"""The fault drill: upload runs while parts of an install are killed, and see that none is lost."""
