"""What every layer uses: jobs, typed results, replies, pagination, arguments and tool declarations."""
