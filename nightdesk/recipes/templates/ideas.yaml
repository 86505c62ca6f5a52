description: For `nightdesk brainstorm`.
opening: The best idea
weakest_points: false
