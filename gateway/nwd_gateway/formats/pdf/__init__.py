"""PDF documents, typeset by Typst."""
