"""The `recover` command rebuilds the job store from the spool and the results."""
