"""Variational methods: approximations that are quick, and come without a guarantee."""
