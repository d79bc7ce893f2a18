//! Real MCP servers in throwaway sandboxes.
