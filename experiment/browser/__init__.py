"""Runs a study in a participant's browser.

page/ is the JavaScript player. `serving` starts the web server, and `server` handles its requests. `registration`
admits participants, `store` starts and reopens their sessions, and `session` saves their answers. `script` describes
the plan to the page, and `page_records` checks what the page sends back.
"""
