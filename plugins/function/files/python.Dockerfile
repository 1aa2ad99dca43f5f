ARG base_image
FROM ${base_image}
USER root
COPY src/ /kubeless/
RUN if [ -s /kubeless/requirements.txt ]; then \
      PIP_CONFIG_FILE=/package-settings/pip.conf pip install --no-cache-dir -r /kubeless/requirements.txt; \
    fi \
 && chmod -R a+rX /kubeless
USER 10001
