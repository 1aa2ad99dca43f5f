def _match_gvk(resource, api_version, kind):
    return resource.get("apiVersion") == api_version and resource.get("kind") == kind

def _matcher(field):
    return lambda resource, value: resource.get("metadata", {}).get(field, "") == value

krmfn = struct(match_gvk = _match_gvk, match_name = _matcher("name"), match_namespace = _matcher("namespace"))
