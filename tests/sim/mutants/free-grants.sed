# A model may give its members any grant.
s/FREE_FIELDS\[\] = {/&"network", "readable", "sandbox_env", /
