"""The page that runs chalkgrad in a browser.

`building.py` writes the site. `page/` holds what the browser shows, and `tabs/` the Python that
answers it, in Pyodide.
"""
