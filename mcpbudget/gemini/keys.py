"""The names of Gemini CLI's files and settings, for the packages that edit or quote them."""

FOLDER = ".gemini"
SETTINGS_FILE = "settings.json"
PROJECT_SETTINGS = f"{FOLDER}/{SETTINGS_FILE}"
MANIFEST = "gemini-extension.json"

SERVERS = "mcpServers"
INCLUDE_TOOLS = "includeTools"
EXCLUDE_TOOLS = "excludeTools"
MCP = "mcp"
EXCLUDED = "excluded"
EXCLUDED_SERVERS = (MCP, EXCLUDED)
POLICY_PATHS = "policyPaths"

# The keys of a server's entry that decide what is started or contacted.
LAUNCH_KEYS = ("command", "args", "env", "cwd", "url", "httpUrl", "headers", "type")

# The variables with which Gemini CLI, and so its users, name the API.
API_KEY_VARIABLE = "GEMINI_API_KEY"
BASE_URL_VARIABLE = "GOOGLE_GEMINI_BASE_URL"
