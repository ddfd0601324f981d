"""SUBDUE (Cook and Holder, 1994): finds the substructures that best compress a labelled graph."""
