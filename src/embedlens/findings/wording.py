from embedlens.findings.words import listed, percent, plural, quoted

__all__ = ["listed", "percent", "plural", "quoted"]
