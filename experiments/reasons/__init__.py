"""The principal reasons for each refusal. All that is made here is about real people, and private."""
