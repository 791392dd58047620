"""Signing in, through django-allauth: passwords, two-step sign-in and single sign-on."""
