# The id is the cluster. The next apply takes over those of the text's objects that exist there.
terraform import idp_objects.this team-a/prod
