"""Bags, photos and video, in and out."""
