
# The rules that Automake would write. `am_built` and `am_installed` list the programs and libraries.
.DEFAULT_GOAL := all
# A project may define these, to add steps of its own.
am_install_steps = install-exec-local install-exec-hook
.PHONY: all all-local install install-strip am-subdirs am-install am-install-strip $(am_install_steps)
am_name = $(subst /,_,$(subst .,_,$(subst -,_,$(subst +,_,$1))))
am_defined = $(filter-out undefined,$(origin $1))
# A target's own flags replace the AM_ ones.
am_own = $(if $(call am_defined,$1_$2),$($1_$2),$(AM_$2))
am_has_sources = $(strip $(foreach list,$1 dist_$1 nodist_$1,$(call am_defined,$(list)_SOURCES)))
am_sources = $(filter %.c %.cc %.cpp %.cxx %.C,$(if $(call am_has_sources,$1),$($1_SOURCES) $(dist_$1_SOURCES) $(nodist_$1_SOURCES),$(basename $2).c))
# An object is named for its target if that has flags of its own. Here, so is one whose source lies in another folder.
am_shares_objects = $(if $(strip $(filter %.la,$2) $(findstring /,$3) $(foreach kind,CFLAGS CPPFLAGS CXXFLAGS,$(call am_defined,$1_$(kind)))),,yes)
am_object_name = $(if $(call am_shares_objects,$1,$2,$3),$(basename $3),$1-$(subst /,_,$(basename $3))).o
am_objects = $(foreach source,$(call am_sources,$1,$2),$(call am_object_name,$1,$2,$(source)))
am_libraries = $(if $(filter %.a %.la,$2),$($1_LIBADD),$(if $(call am_defined,$1_LDADD),$($1_LDADD),$(LDADD)))
am_cc = $(CC) $(call am_own,$1,CPPFLAGS) $(CPPFLAGS) $(call am_own,$1,CFLAGS) $(CFLAGS)
am_cxx = $(CXX) $(call am_own,$1,CPPFLAGS) $(CPPFLAGS) $(call am_own,$1,CXXFLAGS) $(CXXFLAGS)
am_driver = $(if $(filter-out %.c,$(call am_sources,$1,$2)),$(CXX) $(call am_own,$1,CXXFLAGS) $(CXXFLAGS),$(CC) $(call am_own,$1,CFLAGS) $(CFLAGS))

define am_object
$(call am_object_name,$1,$3,$2):
	$$(call $(if $(filter %.c,$2),am_cc,am_cxx),$1) -c -o $$@ $(if $(filter /%,$2),,$(am_source_prefix))$2
endef

define am_target
$(foreach source,$(call am_sources,$1,$2),$(eval $(call am_object,$1,$(source),$2)))
$2: $(call am_objects,$1,$2) $(filter %.a %.la,$(call am_libraries,$1,$2))
	$(if $(filter %.a %.la,$2),ar rc $$@ $$^,$$(call am_driver,$1,$2) $$(call am_own,$1,LDFLAGS) $$(LDFLAGS) -o $$@ $$^ $$(LIBS))
endef

# A program with no sources has a rule of the project's own, which tends to need one of the extra programs.
am_has_rule = $(if $(EXTRA_PROGRAMS),$(if $(call am_has_sources,$1)$(filter %.a %.la,$2)$(wildcard $(am_source_prefix)$2.c),,yes))
$(foreach target,$(sort $(am_built) $(EXTRA_PROGRAMS)),$(if $(call am_has_rule,$(call am_name,$(target)),$(target)),,$(eval $(call am_target,$(call am_name,$(target)),$(target)))))

all: am-subdirs $(am_built) all-local

am-subdirs:
	for folder in $(filter-out .,$(SUBDIRS)); do $(MAKE) -C $$folder; done

install: all am-install $(am_install_steps)
install-strip: all am-install-strip $(am_install_steps)

# A STRIP with options of its own is taken to spare the symbols.
am_strips = $(if $(word 2,$(STRIP)),,$(findstring strip,$(STRIP)))
am_install_program = $(if $(filter %-strip,$@),install $(if $(am_strips),-s),install $(filter -s --strip,$(INSTALL_PROGRAM)))

am-install am-install-strip:
	for folder in $(filter-out .,$(SUBDIRS)); do $(MAKE) -C $$folder $(@:am-%=%); done
	$(foreach kind,$(am_installed),$(if $($(kind)),$(if $(findstring PROGRAMS,$(kind)),$(am_install_program),install) $($(kind)) $(DESTDIR)$($(firstword $(subst _, ,$(kind)))dir)/;))
